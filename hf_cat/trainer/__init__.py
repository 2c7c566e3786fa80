"""The `transformers.Trainer` front door."""
