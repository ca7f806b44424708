"""From a trained model to scores, tables and figures."""
