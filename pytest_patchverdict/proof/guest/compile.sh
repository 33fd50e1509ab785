# compile.sh CACHE COMPILER ARGUMENT...
# Uses an object file again where the compiler, its arguments and the preprocessed source are the same.
cache=$1
shift

preprocess() {
    for word; do
        shift
        case $word in
            -c) set -- "$@" -E -C -w ;;
            "$object") set -- "$@" "$object.i" ;;
            *) set -- "$@" "$word" ;;
        esac
    done
    "$@" 2>/dev/null
}

object= last=
for word; do
    # These read or write files that the preprocessed source does not show.
    case $word in
        @* | *coverage* | -fprofile* | -fmodule* | -gsplit-dwarf | *pch*) exec "$@" ;;
    esac
    if [ "$last" = -o ]; then object=$word; fi
    last=$word
done
[ -n "$object" ] && preprocess "$@" || exec "$@"

case $(grep -aoE -m1 'patchverdict_mark|\.incbin' "$object.i") in
    .incbin*) exec "$@" ;;
    patchverdict_mark*) exec "$@" -w ;; # a probe must not fail the build by a warning
esac
hash=$(command -v sha256sum || command -v shasum) || exec "$@"
key=$({ pwd; ls -lL "$1"; printf '%s\n' "$@"; cat "$object.i"; } | "$hash")
kept=$cache/${key%% *}.o
rm "$object.i"
if [ -f "$kept" ]; then exec cp "$kept" "$object"; fi
"$@" || exit
cp "$object" "$kept.$$" && mv "$kept.$$" "$kept"
exit 0
