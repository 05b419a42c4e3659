"""From measures to decisions: policies, thresholds, actions and training weights."""
