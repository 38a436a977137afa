export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/hubward/hubward/internal/ops.release=$(VERSION)
IMAGE ?= hubward:dev
GO_RUN := go run -ldflags='-s -w'
TOOL := $(GO_RUN) ./hack/tool

.PHONY: help build demo test test-browser test-upgrade test-charts bench chaos health-score lint generate check-generated image dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' Makefile

build: ## Build bin/hubward
	@hack/build.sh '$(LDFLAGS)' ./cmd/hubward

demo: ## Run a hub and three clusters on this machine; REPO=dir starts from another control repo, PLUGINS=file registers its plugins
	@hack/build.sh '$(LDFLAGS)' ./cmd/hubward ./hack/demo
	@exec bin/demo --repo "$${REPO:-examples/waves}" --plugins "$${PLUGINS:-}"

test: ## Run every test; the concurrent packages under the race detector
	hack/test.sh

test-browser: ## Test the web page in headless Chromium; SCREENSHOTS=dir keeps a picture of each view
	go test -tags=browser -ldflags='-s -w' -timeout=15m -count=1 -vet=off ./test/e2e -run '^TestBrowser' $(if $(SCREENSHOTS),-screenshots='$(abspath $(SCREENSHOTS))')

test-upgrade: ## Upgrade fleets that each earlier release set up; needs the repo's history
	go test -tags=upgrade -ldflags='-s -w' -timeout=25m -count=1 -parallel=4 -vet=off ./test/e2e -run '^TestUpgrade'

test-charts: ## Compare Hubward's render of each chart under DIR with helm's; ONLY=regexp picks some, LIST=1 shows what is explained
	@hack/build.sh '$(LDFLAGS)' ./hack/chartdiff
	@bin/chartdiff $(if $(LIST),-list) $(if $(ONLY),-only='$(value ONLY)') '$(DIR)'

bench: ## Measure speed and memory; BENCH=regexp picks some, CLUSTERS=n sizes the large fleet
	hack/bench.sh

chaos: ## Inject FAULTS=500 faults, drawn from SEED=1, into a fleet of real processes
	go test -ldflags='-s -w' -timeout=3h -count=1 -v ./test/e2e -run '^TestChaos$$' -chaos.faults=$(or $(FAULTS),500) -chaos.seed=$(or $(SEED),1)

health-score: ## Compare health verdicts with those recorded in DIR=argo-cd/resource_customizations; LIST=1 names those that differ
	@$(GO_RUN) ./hack/healthscore $(if $(LIST),-list) '$(DIR)'

# The linter caches findings by content but with their paths, so a cache shared with another checkout reports that one's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/lint
lint: ## Run go vet and golangci-lint
	go vet ./...
	linter=$$($(TOOL) golangci-lint) && "$$linter" run

generate: ## Write the generated files
	buf=$$($(TOOL) buf) && PATH="$${buf%/*}:$$PATH" hack/generate-api.sh
	helm=$$($(TOOL) helm) && PATH="$${helm%/*}:$$PATH" hack/generate-install.sh
	$(GO_RUN) ./hack/limits
	$(GO_RUN) ./hack/schemas

check-generated: ## Fail if generating changes any file
	hack/check-generated.sh

image: ## Build dist/image and dist/image.tar; IMAGE=name ARCHES='amd64 arm64' PUSH=1
	$(GO_RUN) ./hack/release image --ldflags='$(LDFLAGS)' --version='$(VERSION)' --name='$(IMAGE)' $(if $(PUSH),--push) $(ARCHES)

dist: ## Build archives and checksums in dist; PLATFORMS='linux/amd64 darwin/arm64'
	$(GO_RUN) ./hack/release archives --ldflags='$(LDFLAGS)' --version='$(VERSION)' $(PLATFORMS)

clean: ## Remove what the other targets made
	rm -rf bin dist .demo .cache
