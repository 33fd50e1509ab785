# cmake.sh STEP BUILD_FOLDER ARGUMENT...
step=$1 build=$2
shift 2
case $step in
configure) # CHECKS OPTION...; the file CHECKS keeps what CMake's check_* commands found
    checks=$1
    shift
    mkdir -p "$build/.cmake/api/v1/query" "${checks%/*}" || exit
    find "${checks%/*}" -type f -mtime +14 -exec rm {} +
    : >"$build/.cmake/api/v1/query/codemodel-v2"
    if [ -f "$checks" ]; then cp "$checks" "$build/CMakeCache.txt"; fi
    if command -v ninja >/dev/null; then set -- -GNinja "$@"; fi
    cmake -S . -B "$build" "$@" || exit
    grep -A1 -E '^//(Test|Have) ' "$build/CMakeCache.txt" | grep :INTERNAL= >"$checks"
    exit 0
    ;;
build) # as much as will build
    if [ -f "$build/build.ninja" ]; then going=-k0; else going=-k; fi
    exec cmake --build "$build" "$@" -- $going
    ;;
describe) # REPORT; a JSON array of the tests, and then of each target
    cd "$build" || exit
    {
        echo [
        ctest --show-only=json-v1
        for target in .cmake/api/v1/reply/target-*.json; do
            if [ -f "$target" ]; then echo ,; cat "$target"; fi
        done
        echo ]
    } >"$1"
    ;;
esac
