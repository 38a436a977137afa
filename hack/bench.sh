#!/usr/bin/env bash
# Runs the benchmarks of docs/performance.md one at a time, and prints a line for each figure.
set -euo pipefail
cd "$(dirname "$0")/.."

bench() {
  local package=$1 name=$2 rounds=$3
  shift 3
  [[ $name =~ ${BENCH:-.} ]] || return 0
  go test -ldflags='-s -w' -timeout=2h -run '^$' -bench "^Benchmark$name\$" -benchtime "${rounds}x" "$package" "$@" |
    awk '/^Benchmark/ && NF > 3 { print $1; for (i = 3; i < NF; i += 2) printf "  %-28s %s\n", $(i + 1), $i; next }
         !/^(goos|goarch|pkg|cpu|PASS|ok)/'
}

bench ./test/e2e ReferenceWorkload 1
bench ./test/e2e ReferenceWorkloadAsInTheDemo 1
bench ./test/e2e LiveDiff 1
bench ./internal/evaluate FirstEvaluation 3
bench ./test/e2e LargeFleet 1 -scale.clusters="${CLUSTERS:-1000}"
bench ./test/e2e Failover 3
bench ./test/e2e ProxyGet 2000
bench ./test/e2e ProxyLargeList 7
bench ./test/e2e ProxyUnderWatches 30
