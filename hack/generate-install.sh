#!/usr/bin/env bash
# Writes what install/ has twice: the principal chart's copies of shared files, and the Kustomize bases. Needs helm on PATH.
set -euo pipefail
cd "$(dirname "$0")/../install"

rm -rf charts/principal/definitions
cp -R crds charts/principal/definitions
cp charts/agent/templates/_shared.tpl charts/principal/templates/

for part in principal agent; do
  {
    echo "# Generated from install/charts/$part by \"make generate\"."
    helm template hubward "charts/$part" --namespace hubward --values "kustomize/$part/chart-values.yaml" | grep -v '^# Source: '
  } >"kustomize/$part/resources.yaml"
done
