"""Train a trained model further. A method would fit its CNN and its head anew, and so forget."""

from hf_cat.model import BertWithDomainCNNConfig
from hf_cat.training.encoder.contrastive import train_contrastive
from hf_cat.training.encoder.finishing import average_with_start, calibrate, weights_of
from hf_cat.training.heads.update import update_head
from hf_cat.training.job import Job
from hf_cat.training.methods import METHODS
from hf_cat.training.results import Fit, HeldOut


def is_trained(config: BertWithDomainCNNConfig) -> bool:
    """A model that was opened with another number of labels has a new head."""
    summary = config.training_summary
    return "method" in summary and len(summary.get("class_counts", [])) in (0, config.num_labels)


def continue_training(job: Job) -> Fit:
    """Update the head, and train the encoder as the job's method does.

    There is no estimate, since the model may have met any of the examples before.
    """
    model, settings = job.model, job.settings
    encoder_training = METHODS[settings.method].encoder_training
    held_out = HeldOut.empty(job.train, model.config.thresholds)
    if encoder_training != "fine-tuning":
        steps = None
        if encoder_training == "contrastive":
            steps = train_contrastive(model, job.train, settings)
        loss = update_head(model, job.train, settings.seed)
        return Fit(held_out, contrastive_steps=steps, training_loss=loss)

    train, validation = job.split()
    update_head(model, train, settings.seed)
    start = weights_of(model)
    tuning = job.fine_tune(model, train, validation, settings, start_competes=False)
    if kept_change := average_with_start(model, start, validation):
        calibrate(model, validation).load_into(model)
        model.config.thresholds = held_out.thresholds  # which likely come from far more rows
    return Fit(held_out, fine_tuning=tuning, kept_change=kept_change)
