PYTHON ?= python3
BIN := .venv/bin
# The summary lists failures and errors, and says why a test was left out.
PYTEST := $(BIN)/pytest -rfEs --dist loadfile
# More than there are cores, because tests spend much of their time waiting.
WORKERS ?= 4
# Where this is set, each command that a test starts would compile its source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all every-test test-tools simulate chaos floors bench docs diagrams manual lint

demo: .venv/installed
	$(BIN)/remediate demo

test: .venv/installed
	$(PYTEST) -n $(WORKERS) -m "not system and not slow"

test-all: every-test simulate

every-test: test-tools
	$(PYTEST) -n $(WORKERS) --durations 20

test-tools: .venv/kerberos .venv-synapse/installed

# With no option, CI's seeds. MINUTES=60 or SEEDS=5000 runs more, from FIRST. SEED=7 replays one.
simulate: .venv/installed
	$(BIN)/python -m tests.simulation.campaign $(if $(SEED),--seed $(SEED)) \
		$(if $(SEEDS),--seeds $(SEEDS)) $(if $(MINUTES),--minutes $(MINUTES)) \
		$(if $(FIRST),--first $(FIRST)) $(if $(WITHOUT),--without $(WITHOUT))

chaos: .venv/installed
	$(BIN)/python -m tests.chaos.campaign counter --faults 100
	$(BIN)/python -m tests.chaos.campaign ladder --faults 60
	$(BIN)/python -m tests.chaos.campaign counter --faults 100 --postgresql --seed 2
	$(BIN)/python -m tests.chaos.campaign ladder --faults 60 --postgresql --seed 2
	$(BIN)/python -m tests.chaos.campaign counter --faults 60 --standby --seed 3
	$(BIN)/python -m tests.chaos.campaign ladder --faults 30 --standby --seed 3

# A few test files that between them use each dependency, with the lowest version that we allow.
FLOORS := .venv-floors/bin
floors:
	$(PYTHON) -m venv --clear .venv-floors
	$(FLOORS)/pip install --quiet uv
	$(FLOORS)/uv pip compile --quiet --python $(FLOORS)/python --resolution lowest-direct \
		--extra ansible --extra vault --output-file .venv-floors/lowest.txt pyproject.toml
	$(FLOORS)/uv pip install --quiet --python $(FLOORS)/python --constraint .venv-floors/lowest.txt \
		--editable ".[ansible,vault,evt]" aiosmtpd hypothesis jsonschema prometheus-client psrpcore \
		psutil pytest pytest-timeout trustme websockets
	PATH="$(CURDIR)/$(FLOORS):$$PATH" $(FLOORS)/pytest -rfEs $(addprefix tests/, \
		approvals/test_slack.py approvals/test_slow_chats.py approvals/test_teams.py \
		cli/test_audit.py cli/test_help.py config/test_commands.py config/test_templates.py \
		imports/test_ansible.py ladder/test_guards.py releases/test_upgrade.py \
		remote/test_http_request.py remote/test_pypsrp.py remote/test_system_trust.py \
		replay/test_formats.py report/test_mail.py secrets/test_vault.py \
		web/test_access.py web/test_api.py web/test_on_postgres.py)

bench: .venv/installed
	$(BIN)/python -m benchmarks

docs: .venv/installed
	$(BIN)/python -m docs.generate

# Needs Graphviz.
diagrams:
	for file in docs/explanation/*.dot; do dot -Tsvg $$file -o $${file%.dot}.svg; done

manual: .venv/installed
	$(BIN)/mkdocs serve

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# The Kerberos bindings are built from source, which takes many minutes if optimised.
.venv/kerberos: .venv/installed
	CFLAGS=-O0 $(BIN)/pip install --quiet --editable ".[kerberos]"
	touch $@

# The Matrix server for the tests, apart from the product's own dependencies.
.venv-synapse/installed:
	$(PYTHON) -m venv .venv-synapse
	.venv-synapse/bin/pip install --quiet matrix-synapse
	touch $@
