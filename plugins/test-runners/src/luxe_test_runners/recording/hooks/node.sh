# Adds Luxe's reporter to `node --test`. Node wants as many destinations as reporters, once there are two.
testing= reporter=--test-reporter=spec destination=--test-reporter-destination=stdout
for word; do
    case $word in
        --test) testing=yes ;;
        --test-reporter-destination*) destination= ;;
        --test-reporter*) reporter= ;;
    esac
done
if [ -n "$testing" ] && [ -n "$LUXE_NODE_OUTCOMES" ] && [ -z "$NODE_TEST_CONTEXT" ] &&
    "$real" --help | grep -q -e --test-reporter; then
    set -- "--test-reporter=$hooks/node_reporter.cjs" "--test-reporter-destination=$folder/node-$$.json" \
        $reporter $destination "$@"
fi
exec "$real" "$@"
