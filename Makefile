# Tools that are not on the PATH are installed into .tools.
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# Without Go's plugin package, which nothing uses, programs link faster and are a quarter smaller.
export GOFLAGS += -tags=kustomize_disable_go_plugin_support

.PHONY: build demo test test-quick test-go test-web test-node lint lint-go lint-web console docs bench dist

build: ## Build bin/berth and bin/berth-sandbox
	@echo "Building berth and berth-sandbox. The first build compiles Kubernetes, and takes some minutes."
	@go build -ldflags='-s -w' -o bin/ ./cmd/...

demo: build ## Start a server and a sandbox, with a workspace ready to deploy into. PROMETHEUS=1 adds made-up GPU use
	@$(if $(PROMETHEUS),scripts/install-tools prometheus)
	@exec bin/berth-sandbox demo $(if $(PROMETHEUS),--prometheus)

test: test-go test-web test-node ## Install what the tests need, and run them all

# Only the packages of a check: each further test program takes seconds to link.
test-quick: ## Test the check in a minute or two, with no cluster, database server or browser
	go test -vet=off -short $(foreach p,check rehearse workload wording values,./internal/$(p)/...)

# go vet is part of lint; here it would only compile everything a second time.
# The longest package goes first, or it would run alone at the end.
test-go: build
	@scripts/install-tools helm kubectl postgres prometheus operators karpenter
	bin/berth-sandbox exec -- go test -vet=off -timeout=40m ./internal/server/lifecycle ./...

test-web: build web/node_modules
	@scripts/install-tools chromium kubectl prometheus operators
	cd web && npm test && npm run stale && npm run e2e

test-node: build ## Hold Berth against a real kubelet, where the machine can run one. RUN=pattern chooses tests
	@scripts/test-node '$(or $(RUN),Node)'

lint: lint-go lint-web ## Run the linters

lint-go:
	@scripts/install-tools golangci-lint
	go vet -tags=kustomize_disable_go_plugin_support,realnode ./...
	.tools/bin/golangci-lint run

lint-web: web/node_modules
	cd web && npm run lint

console: build web/node_modules ## Build the console that berth embeds
	cd web && npm run build

web/node_modules: web/package-lock.json
	cd web && npm ci --no-audit --no-fund
	@touch $@

docs: ## Write docs/reference from the code
	go test -vet=off ./internal/cli -run=TestReferenceIsCurrent -write-reference

bench: build ## Measure berth beside helm and kubectl. CHARTS=folder adds charts; ROWS=pattern chooses rows; BEFORE=program compares
	@scripts/install-tools helm kubectl
	bin/berth-sandbox exec -- go test -vet=off -timeout=0 -run='^$$' -bench='$(or $(ROWS),.)' -benchtime=1x ./internal/bench -charts='$(abspath $(CHARTS))' -before='$(abspath $(BEFORE))'

dist: ## Build release archives into dist/. PLATFORMS=linux/amd64 chooses; each is a full compile
	scripts/dist $(PLATFORMS)
