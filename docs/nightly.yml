# Copy this to .github/workflows/ in your clone of hcilab, and set the variables and the secret below in the repository's settings.
name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

# A second night must wait, and never cancel the first while its fleet stands.
concurrency:
  group: nightly
  cancel-in-progress: false

jobs:
  measure:
    runs-on: self-hosted
    timeout-minutes: 480
    env:
      NUTANIX_ENDPOINT: ${{ vars.NUTANIX_ENDPOINT }}
      NUTANIX_USERNAME: ${{ vars.NUTANIX_USERNAME }}
      NUTANIX_PASSWORD: ${{ secrets.NUTANIX_PASSWORD }}
      TF_VAR_cluster: ${{ vars.CLUSTER }}
      TF_VAR_network: ${{ vars.NETWORK }}
      TF_VAR_storage: '{default = "${{ vars.CONTAINER }}"}'
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          clean: false # keeps earlier results, and the state of any fleet that still stands
      - run: scripts/suite nightly --fresh
      - if: ${{ !cancelled() }}
        run: bin/hcilab trend --label suite=nightly --last 90 --html results/trend.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: nightly
          path: |
            results/trend.html
            results/suites/nightly/junit.xml
