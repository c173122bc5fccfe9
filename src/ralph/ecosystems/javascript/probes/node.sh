# Starts Node for the wrapper, with Ralph's options put back where a script has replaced NODE_OPTIONS.
PATH=$whole_path
case $NODE_OPTIONS in
*"$RALPH_NODE_OPTIONS"*) ;;
*) export NODE_OPTIONS="$NODE_OPTIONS $RALPH_NODE_OPTIONS" ;;
esac
exec "$real" "$@"
