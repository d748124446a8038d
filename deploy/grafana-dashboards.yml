apiVersion: 1
providers:
  - {name: valuescope, type: file, folder: valuescope, folderUid: valuescope, options: {path: /etc/grafana/dashboards}}
