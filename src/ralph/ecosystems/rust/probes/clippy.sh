# Starts `cargo clippy` for the wrapper. Under `-D warnings`, a finding in a library keeps its dependents from being
# linted. So after a failure, a second run lints everything with warnings alone, and those are shown as the errors.
case " $* " in
*" --fix "* | *json*) exec "$real" "$@" ;;
*" -- "*"-D warnings "* | *" -- "*"-Dwarnings "* | *" -- "*"--deny"[\ =]"warnings "*) ;;
*) exec "$real" "$@" ;;
esac
export CARGO_TERM_COLOR=never
output=$("$real" "$@" 2>&1)
code=$?
if [ $code = 0 ]; then
    printf '%s\n' "$output"
else
    "$real" "$@" --cap-lints=warn 2>&1 | sed -e 's/^warning:/error:/' -e 's/^\([^ ]*\) warning:/\1 error:/'
fi
exit $code
