# `ralph` must be on PATH. In an environment of pre-commit's, the gates would find its Python and not the project's.
- id: ralph
  name: Ralph's checks of what is staged
  entry: ralph hook git
  language: system
  pass_filenames: false
  always_run: true
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
- id: ralph-verify
  name: Ralph's checks of the branch
  entry: ralph verify
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-push, manual]
  minimum_pre_commit_version: 3.2.0
