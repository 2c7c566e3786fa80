import pytest


@pytest.fixture
def saved(trained, tmp_path):
    def save(*task, **options):
        trained(*task, **options).model.save_pretrained(tmp_path / "model")
        return tmp_path / "model"

    return save
