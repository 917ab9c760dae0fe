# MLflow rebuilds the environment only when this text changes, so the versions stand here.
name: thenwhat
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - filelock==4.7.0
      - huggingface-hub==2.8.0
      - jinja2==3.1.6
      - jsonargparse==4.54.0
      - matplotlib==3.11.2
      - mlflow==3.18.2
      - mwparserfromhell==0.7.2
      - mwxml==0.3.8
      - numpy==2.4.6
      - nvidia-ml-py==13.620.70
      - openpyxl==3.1.5
      - optuna==5.1.0
      - pandas==3.1.2
      - psutil==7.2.2
      - pyarrow==26.0.1
      - pyyaml==6.0.5
      - ray[data,tune]==2.61.0
      - rich==15.0.0
      - sacrebleu==2.6.0
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - sentence-transformers==6.3.0
      - spacy==3.8.21
      - stanza==1.15.1
      - tokenizers==0.23.3
      - torch==2.13.0
      - tqdm==4.70.2
      - transformers==5.27.1
      - xopen==2.1.0
