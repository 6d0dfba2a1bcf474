# Every target installs what it needs. See README.md.

TOOLS := scripts/with-tools
BENCH ?= .

.PHONY: help demo run suite check build image generate test test-unit test-full test-platforms lint bench dist kit clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 17

demo: ## Run BLUEPRINT (smoke) on local VMs; the report lands in results/latest
	@scripts/demo $(BLUEPRINT)

run: ## Run BLUEPRINT on the cluster in environments/PLATFORM, and destroy the fleet unless KEEP=1
	@scripts/run "$$PLATFORM" "$$BLUEPRINT"

suite: ## Run or resume SUITE, a name in suites/ or a file; the document lands in results/suites
	@scripts/suite "$$SUITE"

check: ## Check BLUEPRINT, for PLATFORM or any, without an image or a cluster, and say what it takes
	@scripts/check $(BLUEPRINT) $(if $(PLATFORM),--platform $(PLATFORM))

build: ## Build bin/hcilab and bin/hcilab-agent
	CGO_ENABLED=0 $(TOOLS) go build -trimpath -buildvcs=false -o bin/ ./cmd/...

image: ## Build the golden image: images/hcilab.qcow2 and images/hcilab.ova
	@scripts/install-system run
	@scripts/build-image --ova

generate: ## Write the generated inputs, lists and tables from their sources
	@scripts/generate

test: ## Everything that CI runs
	@scripts/test

test-unit: ## The quick unit tests, with the race detector
	@scripts/test unit

test-full: ## The same, with the slow cases and the catalogue on VMs; or one BLUEPRINT alone
	@HCILAB_FULL=1 scripts/test $(if $(BLUEPRINT),catalogue $(BLUEPRINT))

test-platforms: ## The Nutanix and vSphere providers against their simulators
	@scripts/test platforms

lint: ## Formatters, linters and validation alone
	@scripts/lint

bench: ## Measure the harness itself (30 minutes, on an idle machine), into results/bench.json
	@scripts/install-system test
	$(TOOLS) go -C test test ./bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h

dist: ## Build the archive of programs and modules, in dist/
	@scripts/dist

kit: ## Build the archive for an air-gapped lab, for PLATFORMS or all, in dist/
	@scripts/kit $(PLATFORMS)

clean: ## Remove binaries and archives; results, tools and images stay
	rm -rf bin dist
