name: Ralph verify
description: Hold a pull request to Ralph's diff rules, gates and cross-check, and annotate what fails.

inputs:
  base:
    description: What to compare with. By default the pull request's base, or the commit before a push.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  allow-test-changes:
    description: With `true`, changed tests and checks are warnings and pass.
    default: "false"
  working-directory:
    description: The project's folder.
    default: .

runs:
  using: composite
  steps:
    # Ralph gets a Python of its own and stays off PATH, so that the gates find the project's tools.
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/ralph"
        "$RUNNER_TEMP/ralph/bin/pip" install --quiet -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        VERIFY_BASE: ${{ inputs.base }}
        VERIFY_ALLOW: ${{ inputs.allow-test-changes }}
      run: |
        options=(--format github)
        # The first push of a branch has zeros in place of a commit.
        if [[ ! $VERIFY_BASE =~ ^0*$ ]]; then options+=("--base=$VERIFY_BASE"); fi
        if [[ $VERIFY_ALLOW == true ]]; then options+=(--allow-test-changes); fi
        "$RUNNER_TEMP/ralph/bin/ralph" verify "${options[@]}"
