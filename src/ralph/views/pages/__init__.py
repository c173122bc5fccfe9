"""What the dashboard and the web app share: templates, styles and the timeline."""
