# Starts pnpm for the wrapper, so that a script which runs in many packages goes on after a failure.
# Any other call is left alone: there, `--no-bail` would turn the failure into a success.
PATH=$whole_path
recursive= is_filter=
for word do
    if [ "$is_filter" ]; then
        is_filter=
        continue
    fi
    case $word in
    -F | --filter) recursive=yes is_filter=yes ;;
    -r | --recursive | --filter=*) recursive=yes ;;
    --bail | --no-bail) break ;;
    run | -*) ;;
    exec | *test* | *lint* | *check*) [ "$recursive" ] && exec "$real" --no-bail "$@" || break ;;
    *) break ;;
    esac
done
exec "$real" "$@"
