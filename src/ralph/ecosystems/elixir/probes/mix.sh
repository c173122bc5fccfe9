# Starts Mix with the formatter loaded, since Mix itself loads nothing from outside the project.
exec elixir -r "${0%/bin/*}/ralph_probe.exs" -S mix "$@"
