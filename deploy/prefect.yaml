# For a Prefect work pool whose workers have respectra installed:
#   prefect deploy --all --prefect-file deploy/prefect.yaml
name: respectra

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /data

deployments:
  - name: nightly
    entrypoint: respectra_flows.flows.process
    parameters:
      inputs: [/data/inbox]
      out: /data/results
      options:
        light: auto
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC
    work_pool:
      name: respectra
