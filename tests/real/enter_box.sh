#!/bin/sh
# Turns a fresh mount namespace into the pretended host, then runs a command: FOLDER COMMAND...
# What FOLDER/local holds (the driver, perhaps a toolkit) appears in /usr/local.
set -eu
box=$1
shift

# Shows a folder again without its CUDA, for the rest may hold Python, conda or this checkout.
replace() {
    [ -d "$1" ] || return 0
    mount -t tmpfs tmpfs "$box/staging"
    for entry in "$1"/*; do
        case ${entry##*/} in cuda* | nvidia*) continue ;; esac
        add "$entry"
    done
    if [ -n "${2:-}" ]; then for entry in "$2"/*; do add "$entry"; done; fi
    mount --no-mtab --move "$box/staging" "$1"
}

add() {
    if [ -L "$1" ]; then
        cp -P "$1" "$box/staging"
    elif [ -d "$1" ]; then
        mkdir "$box/staging/${1##*/}"
        mount --rbind "$1" "$box/staging/${1##*/}"
    fi
}

replace /usr/local "$box/local"
replace /opt
if [ ! -e "$box/ld.so.cache" ]; then
    if [ -d /var/cache/ldconfig ]; then mount -t tmpfs tmpfs /var/cache/ldconfig; fi
    printf '/usr/local/nvidia/lib64\ninclude /etc/ld.so.conf\n' >"$box/ld.so.conf"
    PATH=$PATH:/sbin:/usr/sbin ldconfig -X -f "$box/ld.so.conf" -C "$box/ld.so.cache" 2>/dev/null
fi
mount --bind "$box/ld.so.cache" /etc/ld.so.cache
exec "$@"
