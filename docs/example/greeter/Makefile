test: greet
	@set -e; for test in tests/*.sh; do sh $$test; echo "$$test passed"; done
