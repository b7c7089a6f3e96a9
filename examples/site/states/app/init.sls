{% from 'app/map.jinja' import app with context %}

app-home:
  file.directory:
    - name: {{ app.home }}
    - mode: '0750'

{% for site in app.sites %}
{{ site }}:
  file.managed:
    - name: {{ app.home }}/{{ site }}.conf
    - source: salt://app/files/site.conf.jinja
    - template: jinja
    - context: {{ {'site': site, 'app': app} | json }}
    - require:
      - file: app-home
    - onchanges_in:
      - cmd: app-reload
{% endfor %}

app-reload:
  cmd.run:
    - name: grep -h name *.conf
    - cwd: {{ app.home }}
