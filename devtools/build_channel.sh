#!/bin/sh
# Builds both packages into a channel: RATTLER_BUILD FOLDER [OPTION...]
set -eu
rattler_build=$1 channel=$2
shift 2
"$rattler_build" build --recipe "$(dirname -- "$0")/../recipe" --channel conda-forge --output-dir "$channel" \
    --log-style plain "$@"
# rattler-build writes packages that only their owner can read.
chmod -R a+rX "$channel"
