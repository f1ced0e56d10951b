# Pages whose tables are generated.

.PHONY: ranking

ranking: $(BUILD)/retrylab
	$(PYTHON) scripts/ranking.py $(BUILD)/retrylab docs/strategies.md docs/data/ranking.csv
