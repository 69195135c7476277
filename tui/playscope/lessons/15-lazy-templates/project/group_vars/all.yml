release: v1
folder: /opt/{{ release }}
url: https://{{ domain }}/
