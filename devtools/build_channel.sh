#!/bin/sh
# Builds both packages into a new channel: RATTLER_BUILD FOLDER [OPTION...]
set -eu
rattler_build=$1 channel=$2
shift 2
# Elsewhere, for the checkout's path may hold spaces, and only the packages belong in the channel.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$rattler_build" build --recipe "$(dirname -- "$0")/../recipe" --channel conda-forge --output-dir "$work" \
    --log-style plain --color never "$@"
rm -rf "$channel"
mkdir -p "$channel"
cp -R "$work/noarch" "$work"/linux-* "$channel"
# rattler-build writes packages that only their owner can read.
chmod -R a+rX "$channel"
