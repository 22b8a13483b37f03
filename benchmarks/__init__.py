"""Speed, as ratios within one run. Start each from the checkout: python -m benchmarks.NAME"""
