"""From labelled texts to a trained model, in stages that `methods` composes."""
