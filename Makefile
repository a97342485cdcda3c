# `make evaluate` and `make test` install what they lack, or say what to install.

VENV := .venv
BIN := $(VENV)/bin
OUT ?= out
C_SOURCES = $(shell find analysis capture examples target tests -name '*.[ch]' -not -path '*/build/*')
REQUIRE := bash tools/require.sh
SYNC := bash tools/environment.sh

.PHONY: evaluate test regress regress-long lint benchmark core environment clean

evaluate: core
	$(BIN)/masklab suite --out $(OUT)

test: environment
	@$(REQUIRE) clang:clang
	@$(REQUIRE) qemu-system-arm:qemu-system-arm chromium:chromium pdftotext:poppler-utils \
		|| echo "The tests that need them will be skipped."
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

regress: core
	@$(REQUIRE) clang:clang
	$(BIN)/masklab regress --out $(OUT)/regression

# Run it again to resume it.
regress-long: core
	@$(REQUIRE) clang:clang
	$(BIN)/masklab regress regression/long.toml --out $(OUT)/regression-long

lint: environment
	@$(REQUIRE) clang-format:clang-format cppcheck:cppcheck
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@clang-format --dry-run --Werror $(C_SOURCES)
	@cppcheck --quiet --error-exitcode=1 --enable=warning,portability --inline-suppr --std=c11 -j 2 \
		-I target -DMASKLAB_SHARES=3 -DMASKLAB_SET=44 $(filter %.c,$(C_SOURCES))
	@# mypy sees the five folders as the one package that they install as.
	mkdir -p build/types/masklab && touch build/types/masklab/__init__.py
	ln -sfn -t build/types/masklab $(addprefix ../../../,analysis campaigns capture reports target)
	cd build/types && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p masklab

benchmark: GROUPS := --group peers
benchmark: environment
	for script in simulator analysis gadgets; do $(BIN)/python benchmarks/$$script.py || exit; done
	$(BIN)/python benchmarks/signer.py --messages 10

# masklab alone.
core:
	@$(SYNC) --no-dev

# With every extra, and the tools of the tests.
environment:
	@$(SYNC) --all-extras $(GROUPS)

clean:
	rm -rf build $(VENV)
