apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cpu]
patches:
  - path: deployment.yaml
images:
  - name: tolka
    newName: tolka # where you pushed the image
    newTag: cuda
