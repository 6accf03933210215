# Puts the hook for unittest back on PYTHONPATH.
case ":$PYTHONPATH:" in
    *":$folder/python:"*) ;;
    *) export PYTHONPATH="$folder/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$real" "$@"
