charts:
  - name: app
    archive: https://charts.invalid/app-{version}.tgz
    version: "1.0.0"
    track: "<3"
    remove: [test]
patches:
  - {file: patches/tag.diff, chart: app, strip: 1}
ignore: [charts/app/OWNERS]
