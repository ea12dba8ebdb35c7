apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
# The map's name follows its content, so a change of config.yaml restarts the pods one by one.
configMapGenerator:
  - name: tidemark
    files: [config.yaml]
images:
  - name: tidemark
    newName: registry.example.com/tidemark
    newTag: 0.1.0
