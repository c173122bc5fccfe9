name: Ralph verify
description: Hold a pull request to Ralph's diff rules, gates and cross-check, and annotate what fails.

inputs:
  base:
    description: What to compare with. By default the pull request's base, or the commit before a push.
    default: ""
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
      uses: actions/setup-python@v6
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
        GIVEN_BASE: ${{ inputs.base }}
        VERIFY_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        VERIFY_ALLOW: ${{ inputs.allow-test-changes }}
      run: |
        options=(--format github)
        has() { git rev-parse --quiet --verify "$1^{commit}" > /dev/null; }
        if [[ -n $GIVEN_BASE ]]; then
          options+=("--base=$GIVEN_BASE")
        elif [[ $GITHUB_REF == refs/pull/*/merge && $(git rev-parse HEAD) != "$PULL_HEAD" ]] && has HEAD^2; then
          options+=(--base=HEAD^1)  # the event's base can be older than the one that GitHub merged with
        elif [[ $VERIFY_BASE =~ ^0*$ ]]; then
          :  # the first push of a branch is compared with the main branch
        elif has "$VERIFY_BASE" || git fetch --quiet --no-tags origin "$VERIFY_BASE"; then
          options+=("--base=$VERIFY_BASE")  # after a forced push, no branch leads to it
        else
          echo "::notice::The commit before this push is gone, so the work is compared with the main branch."
        fi
        if [[ $VERIFY_ALLOW == true ]]; then options+=(--allow-test-changes); fi
        "$RUNNER_TEMP/ralph/bin/ralph" verify "${options[@]}"
