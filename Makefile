PYTHON ?= python3
GOLANGCI_LINT_VERSION := 2.12.2

# Property tests draw the same cases every time. Give another seed to explore.
export RAPID_SEED ?= 1
# The tests start many interpreters, each of which would compile the same large packages again.
unexport PYTHONDONTWRITEBYTECODE

MODULE := github.com/postmortem/postmortem
RELEASE := $(shell cat RELEASE)
RELEASED_API := tests/release/api

VENV := .venv/bin
TOOLS := .tools/bin
DENO := $(CURDIR)/$(VENV)/deno
BUF := .venv/protoc/bin/buf
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
# The race detector needs a C compiler, which nothing else here does.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# SQLite is slow to compile. The race build leaves it unoptimised, and the linter shares the release build's compilation.
QUICK_SQLITE := -gcflags='modernc.org/...=-N -l'
AS_RELEASED := CGO_ENABLED=0 GOFLAGS="$(shell go env GOFLAGS) -trimpath"

# These generate thousands of worlds, unpack gigabytes or render on one goroutine. The race detector would slow them tenfold.
HEAVY := ./tests/release ./worldgen/... ./env ./internal/proving/solution ./internal/proving/archive ./internal/proving/harbor ./internal/shell ./internal/triage/evidence/... ./internal/triage/artifact/... ./internal/triage/report ./internal/triage/sigma
MISSING_TOOLS := $(strip $(foreach tool,tar utmpdump last ausearch md5sum ssh-keygen fls mkfs.ext4 mkfs.xfs mkfs.btrfs mkfs.vfat cryptsetup qemu-img journalctl ewfacquire sfdisk zip xz zstd bzip2 chromium firefox gawk jq xxd strings file column getcap diff yara,$(if $(shell PATH="$$PATH:/usr/sbin" command -v $(tool)),,$(tool))))
POSTGRES := $(wildcard /usr/lib/postgresql/*/bin/initdb)$(shell command -v initdb)

.PHONY: bench-cluster bench-triage bench-sigma fuzz build test test-go test-end-to-end test-heavy test-packages say-what-is-skipped test-worlds test-python test-verifiers test-harbor test-trl lint lint-go lint-proto lint-python lint-web generate check-generated check-breaking check-proto-breaking check-go-breaking pin-release bench

build:
	$(AS_RELEASED) go build -o bin/postmortem ./cmd/postmortem

# A wheel and an archive for each platform. A cold build takes a few minutes for each.
.PHONY: dist
dist: .venv/ready
	$(VENV)/python -m tools.dist

# The suites run side by side, the longest first, since each has stretches on one core or none.
test: build .venv/ready
	$(MAKE) --no-print-directory --jobs=2 --output-sync --old-file=build test-end-to-end test-python test-heavy test-packages test-verifiers test-harbor

test-go: test-end-to-end test-heavy test-packages

GO_SUITES := test-end-to-end test-heavy test-packages
RACE_TEST := go test $(RACE) $(QUICK_SQLITE) -vet=off -timeout=45m
$(GO_SUITES): export PATH := $(PATH):/usr/sbin:$(CURDIR)/.venv/volatility/bin
# The linker and the tests' own processes collect garbage less often.
$(GO_SUITES): export GOGC := 400
# By default each test binary would wait a second before it exits.
$(GO_SUITES): export GORACE := atexit_sleep_ms=0
$(GO_SUITES): say-what-is-skipped

say-what-is-skipped:
	$(if $(RACE),,@echo "No C compiler: the Go tests run WITHOUT the race detector.")
	$(if $(MISSING_TOOLS),@echo "SKIPPING the tests that need: $(MISSING_TOOLS)")
	$(if $(POSTMORTEM_SAMPLES),,@echo "SKIPPING the tests on public sample files: POSTMORTEM_SAMPLES names no folder.")
	$(if $(POSTMORTEM_DEBIAN),,@echo "SKIPPING the test on a stock Debian tree: POSTMORTEM_DEBIAN names none.")
	$(if $(POSTGRES),,@echo "SKIPPING every test that needs PostgreSQL, the fault test among them: it is not installed.")

test-end-to-end: build
	$(RACE_TEST) ./tests

test-heavy: .venv/pysigma/ready
	$(AS_RELEASED) go test -vet=off $(HEAVY)

test-packages: .venv/volatility/ready
	$(RACE_TEST) $$(go list ./... | grep -vxF "$$(go list ./tests $(HEAVY))")

# What `make test` does on a sample, on 1,000 seeds of each task.
test-worlds:
	$(AS_RELEASED) go test -v -timeout=30m ./internal/proving/solution -seeds 1000 -sites 1000
	$(AS_RELEASED) go test -v -timeout=30m ./grader ./env -run 'WeakLearner|Shaping' -seeds 1000
	go test $(QUICK_SQLITE) -v -timeout=30m ./tests -run 'TestCheats|OnIntrusions' -seeds 1000
	go test $(QUICK_SQLITE) -v -timeout=90m ./tests -run 'OnSites' -sites 200

test-python test-verifiers test-harbor test-trl: export POSTMORTEM_TEST_BINARY := $(CURDIR)/bin/postmortem
test-python test-verifiers test-harbor test-trl: build

test-python: .venv/ready
	$(VENV)/pytest

test-verifiers: .venv/verifiers/ready
	.venv/verifiers/bin/pytest python/tests/apart/test_verifiers.py

test-harbor: .venv/harbor/ready
	.venv/harbor/bin/pytest python/tests/apart/test_harbor.py

# Apart from `make test`, since it installs torch and downloads a small model.
test-trl: .venv/trl/ready
	.venv/trl/bin/pytest python/tests/apart/test_trl.py

lint: lint-go lint-proto lint-python lint-web

lint-go: $(GOLANGCI_LINT)
	$(AS_RELEASED) $(GOLANGCI_LINT) run

lint-proto: .venv/protoc/ready
	$(BUF) lint
	$(BUF) format --diff --exit-code

check-breaking: check-proto-breaking check-go-breaking

# On main itself, with nothing uncommitted, the last change to the contract is what gets checked.
BREAKING_BASE ?= $(shell base=$$(git rev-parse -q --verify origin/main || git rev-parse -q --verify main || echo HEAD); \
	if git diff --quiet $$base -- proto; then git log --format=%H -2 $$base -- proto | tail -1; else git rev-parse $$base; fi)
check-proto-breaking: .venv/protoc/ready
ifeq ($(wildcard .git),)
	@echo "SKIPPING buf breaking: this is not a git checkout."
else
	set -e; for base in $(RELEASE) $(BREAKING_BASE); do \
		rm -rf .tools/released; mkdir -p .tools/released; \
		git archive $$base buf.yaml proto | tar -x -C .tools/released; \
		$(BUF) breaking --against .tools/released; done
endif

# The release's Go API is kept as compiler export data, which spares compiling the release.
check-go-breaking: $(TOOLS)/ready
	set -e; for kept in $(RELEASED_API)/*.gz; do \
		gzip -dc $$kept > .tools/api.export; \
		$(AS_RELEASED) $(TOOLS)/apidiff -incompatible .tools/api.export ./$$(basename $$kept .gz | tr - /); done > .tools/api-changes.txt
	grep -v '^#' $(RELEASED_API)/exceptions.txt | diff - .tools/api-changes.txt

# Run this on a commit that is released, then commit what it writes.
pin-release: check-breaking
	git diff --quiet HEAD
	git rev-parse --short HEAD > RELEASE
	set -e; for package in $$(go list ./... | sed 's|^$(MODULE)/||' | grep -Ev '^(cmd|tests)|(^|/)internal/'); do \
		$(AS_RELEASED) $(TOOLS)/apidiff -w .tools/api.export ./$$package; \
		gzip -9nc .tools/api.export > $(RELEASED_API)/$$(echo $$package | tr / -).gz; done
	: > $(RELEASED_API)/exceptions.txt
	$(AS_RELEASED) go test ./cmd/postmortem -run Released -record

lint-python: .venv/ready
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy

lint-web: export DENO_NO_UPDATE_CHECK := 1
lint-web: .venv/ready
	cd internal/serving/web && $(DENO) fmt --check && $(DENO) lint && $(DENO) check static/*.js

generate: $(TOOLS)/ready .venv/protoc/ready
	$(BUF) generate

check-generated: $(TOOLS)/ready .venv/protoc/ready
	rm -rf .tools/fresh
	$(BUF) generate --output .tools/fresh
	diff -r -x __pycache__ -x openapi.go gen .tools/fresh/gen

bench: build .venv/ready
	bin/postmortem bench
	PATH="$(CURDIR)/bin:$$PATH" $(VENV)/python benchmarks/beside_openenv.py
	go test -run '^$$' -bench . ./worldgen ./env ./internal/shell

# About 13 minutes, ten of them the soak.
bench-cluster:
	$(AS_RELEASED) go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./tests

# About ten minutes, and 3 GB of scratch space. It needs systemd-journal-remote, to write a journal.
bench-triage: build bench-sigma .venv/dissect/ready .venv/plaso/ready
	PATH="$(CURDIR)/bin:$(CURDIR)/.venv/dissect/bin:$(CURDIR)/.venv/plaso/bin:$$PATH" $(VENV)/python benchmarks/triage.py

# About five minutes. POSTMORTEM_SIGMA names a folder of rules.
bench-sigma: build .venv/pysigma/ready
	PATH="$(CURDIR)/bin:$$PATH" $(VENV)/python -m benchmarks.sigma_rules

# Outside CI. Playing needs root, QEMU and mmdebstrap: see docs/lab.md.
.PHONY: lab lab-play lab-score
LAB_OUT ?= out/lab
lab: lab-play
	$(MAKE) --no-print-directory lab-score

lab-play:
	PATH="$$PATH:/usr/sbin" $(PYTHON) -m lab play --out $(LAB_OUT)

lab-score: build .venv/volatility/ready
	PATH="$$PATH:$(CURDIR)/.venv/volatility/bin" $(PYTHON) -m lab score --out $(LAB_OUT) $(LAB_FLAGS)

FUZZ_TIME ?= 30s
fuzz:
	for package in $$(go list ./env ./internal/triage/...); do for target in $$($(AS_RELEASED) go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
		$(AS_RELEASED) go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) $$package || exit; done; done

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(VENV)/python -m pip install --quiet uv
	$(VENV)/uv pip install --quiet --python $(VENV)/python --editable . --group dev
	touch $@

.venv/verifiers/ready .venv/trl/ready: .venv/%/ready: .venv/ready
	$(PYTHON) -m venv --without-pip $(@D)
	$(VENV)/uv pip install --quiet --python $(@D)/bin/python --editable . --group $*
	touch $@

# Harbor needs Python 3.12. On a machine without one it comes from conda-forge, or else uv downloads it.
.venv/harbor/ready: .venv/ready
	rm -rf $(@D)
	if ! $(VENV)/uv venv --quiet --no-project --no-python-downloads --python '>=3.12' $(@D) 2>/dev/null; then \
		if command -v micromamba >/dev/null; then \
			micromamba create --quiet --yes --override-channels --channel conda-forge --prefix $(abspath $(@D)) python=3.12; \
		else $(VENV)/uv venv --quiet --no-project --python 3.12 $(@D); fi; fi
	$(VENV)/uv pip install --quiet --python $(@D)/bin/python --editable . --group harbor
	touch $@

.venv/volatility/ready .venv/pysigma/ready .venv/dissect/ready .venv/plaso/ready: .venv/%/ready: .venv/ready
	$(PYTHON) -m venv --without-pip $(@D)
	$(VENV)/uv pip install --quiet --python $(@D)/bin/python --group $*
	touch $@

$(TOOLS)/ready: tools/go.mod
	$(AS_RELEASED) GOBIN=$(CURDIR)/$(TOOLS) go -C tools install tool
	touch $@

.venv/protoc/ready: tools/requirements.txt | .venv/ready
	$(PYTHON) -m venv .venv/protoc
	.venv/protoc/bin/python -m pip install --quiet -r tools/requirements.txt
	touch $@

# Compiling the linter takes minutes, so that is left for a machine without micromamba.
$(GOLANGCI_LINT):
ifneq ($(shell command -v micromamba),)
	micromamba create --quiet --yes --no-deps --override-channels --channel conda-forge --prefix $(abspath $(@D)/..) golangci-lint=$(GOLANGCI_LINT_VERSION)
else
	$(AS_RELEASED) GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
endif
