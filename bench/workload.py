"""The state tree that the benchmark applies: a site of small applications, ten states each."""

import json
from pathlib import Path

STATES_PER_APP = 10
# The package is there already, so all of an application's states but one change on the first run.
CHANGES_PER_APP = STATES_PER_APP - 1
PACKAGES = ["base-files", "debianutils", "findutils", "gzip", "login"]

SETTINGS = """\
{% import_yaml 'site/defaults.yaml' as base %}
{% do base.update(salt['grains.filter_by']({'Debian': {'owner': 'daemon'}, 'default': {'owner': 'root'}})) %}
{% set site = salt['pillar.get']('site', base, merge=True) %}
"""
UNIT = """\
{% from 'site/map.jinja' import site with context -%}
[{{ app | upper ~ ':' ~ (index * 10 + 1) }}]
platform={{ grains['os_family'] | lower }}
{% for name, limit in site.limits | dictsort -%}
{{ name | replace('_', '-') }}={{ limit }}
{% endfor -%}
"""
APP = """\
{% from 'site/map.jinja' import site with context %}
{% set folder = '/srv/apps/%s/%s' % (grains['id'], sls) %}
{{ sls }} package:
  pkg.installed: [name: PACKAGE]
{{ folder }}:
  file.directory: [makedirs: True, user: {{ site.owner }}, group: {{ site.owner }}, require: [{{ sls }} package]]
{% for index in range(5) %}
{{ folder }}/unit{{ index }}.ini:
  file.managed:
    - source: salt://site/unit.ini.jinja
    - template: jinja
    - context: {app: {{ sls }}, index: {{ index }}}
    - mode: '0600'
    - require: [file: {{ folder }}]
{% endfor %}
{{ folder }}/notice:
  file.managed: [source: salt://site/notices/{{ sls }}]
{{ folder }}/main.ini:
  file.symlink: [target: unit0.ini]
{{ sls }} restart:
  test.succeed_with_changes: [onchanges: [file: {{ folder }}/unit0.ini]]
"""


def write(path: str, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def lay_down(apps: int) -> None:
    names = [f"app{number}" for number in range(apps)]
    for number, name in enumerate(names):
        write(f"/srv/salt/{name}.sls", APP.replace("PACKAGE", PACKAGES[number % len(PACKAGES)]))
        write(f"/srv/salt/site/notices/{name}", f"This is {name}.\n" * 150)
    write("/srv/salt/top.sls", json.dumps({"base": {"*": names}}))
    write("/srv/salt/site/map.jinja", SETTINGS)
    write("/srv/salt/site/unit.ini.jinja", UNIT)
    write("/srv/salt/site/defaults.yaml", json.dumps({"limits": {f"limit_{n}": n for n in range(25)}}))
    write("/srv/pillar/top.sls", json.dumps({"base": {"*": ["site"]}}))
    write("/srv/pillar/site.sls", json.dumps({"site": {"limits": {f"limit_{n}": 2 * n for n in range(15, 40)}}}))
