# shellcheck shell=bash
# What the image and package checks share. They run without a container engine: buildah starts
# their programs in a chroot, on this machine's network. $WORK is a scratch directory.

: "${WORK:?must name a scratch directory}"
# shellcheck disable=SC2034 # for the scripts that read this one
BASE_IMAGE=localhost/base:bookworm

BUILDAH=(buildah --root "$WORK/images" --runroot "$WORK/images-run" --storage-driver vfs)
export BUILDAH_ISOLATION=chroot

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# await WHAT COMMAND...: until the command succeeds, for about a minute.
await() {
    local deadline=$((SECONDS + 60))
    until "${@:2}" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || fail "gave up waiting for $1"
        sleep 0.2
    done
}

get() {
    curl --silent --fail --noproxy '*' --max-time 10 "$@"
}

# serves_tables PORT [CURL FLAG...]
serves_tables() {
    get "${@:2}" "http://127.0.0.1:$1/v1/tables" | python3 -c '
import json, sys
tables = json.load(sys.stdin)["tables"]
sys.exit(not tables or any(table["status"] != "ok" for table in tables))'
}

# Starts `buildah run` with these arguments; the program ends with `stop_server`, or the script.
start_server() {
    "${BUILDAH[@]}" run "$@" >"$WORK/server-$$.log" 2>&1 &
    server=$!
    trap 'cat "$WORK/server-$$.log"; stop_server' EXIT
}

stop_server() {
    trap - EXIT
    kill "$server" 2>/dev/null || true
    wait "$server" || true
}
