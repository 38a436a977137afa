#!/usr/bin/env bash
# Writes the gRPC stubs, the deep-copy functions and the CRDs. Needs buf on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."

go tool controller-gen object crd paths=./pkg/api/v1alpha1 output:crd:dir=install/crds

# The CloudEvents schema comes from the Go module that has its stubs, so the two cannot disagree.
protos=$(mktemp -d)
trap 'rm -rf "$protos"' EXIT
cloudevents=$(go list -f '{{.Dir}}' github.com/cloudevents/sdk-go/binding/format/protobuf/v2/pb)
mkdir -p "$protos/hubward/agent/v1"
cp "$cloudevents/cloudevent.proto" "$protos"
cp pkg/api/agentv1/*.proto "$protos/hubward/agent/v1"
buf generate "$protos" --path "$protos/hubward" --template hack/buf.gen.yaml
