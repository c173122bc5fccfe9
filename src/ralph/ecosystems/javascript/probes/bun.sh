# Starts `bun test` for the wrapper, and keeps each call's output apart: those of a workspace run side by side.
transcript=${0%/*}/../bun-$$
pwd -P >"$transcript.log"
unset AGENT CLAUDECODE REPL_ID GITHUB_ACTIONS # with these, Bun names only the failures, or folds its output
{
    "$real" "$@" 2>&1
    echo $? >"$transcript.code"
} | tee -a "$transcript.log"
exit "$(cat "$transcript.code")"
