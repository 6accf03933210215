# The start of every shim. Luxe sets $real, $program, $folder and $hooks above it.
# A version manager may look the program up on the PATH again, and find this shim: then step out of the way.
if [ "$LUXE_SHIM" = "$$ $program" ]; then
    PATH=$(printf %s "$PATH" | tr : '\n' | grep -Fxv "$folder/bin" | paste -sd: -)
    exec "$real" "$@"
fi
export LUXE_SHIM="$$ $program"
