# Makes `cargo test` name every test, and go on after a target fails.
if [ "$1" = test ] || [ "$2" = test -a "${1#+}" != "$1" ]; then
    placed=
    for word; do
        shift
        case $word in
            -q | --quiet | --no-fail-fast) continue ;;
        esac
        set -- "$@" "$word"
        if [ "$word" = test ] && [ -z "$placed" ]; then
            set -- "$@" --no-fail-fast
            placed=yes
        fi
    done
    export CARGO_TERM_QUIET=false
fi
exec "$real" "$@"
