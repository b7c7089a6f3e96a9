//! What the master serves, and what a simulated minion says about itself.

use brine_value::{Map, map};

pub const PILLAR: [(&str, &str); 3] = [
    ("top.sls", "base:\n  '*':\n    - common\n  'os:Debian':\n    - match: grain\n    - host\n"),
    (
        "common.sls",
        "users:\n{% for number in range(10) %}\n  user{{ number }}:\n    uid: {{ 2000 + number }}\n    \
         shell: /bin/bash\n{% endfor %}\n",
    ),
    ("host.sls", "owner: {{ grains['id'] }}\n"),
];

pub const STATES: [(&str, &str); 3] = [
    ("top.sls", "base:\n  '*':\n    - motd\n"),
    (
        "motd/init.sls",
        "motd:\n  file.managed:\n    - name: {{ opts['root_dir'] }}/motd\n    \
         - source: salt://motd/motd.j2\n    - template: jinja\n",
    ),
    ("motd/motd.j2", "This is {{ grains['id'] }}.\n"),
];

/// About as many and as large as a Linux server's.
pub fn grains(id: &str) -> Map {
    let flags: Vec<_> = (0..120).map(|number| format!("flag{number}")).collect();
    let mut grains = map! { "id" => id, "os" => "Debian", "cpu_flags" => flags };
    grains.extend(
        (0..80).map(|number| (format!("some_fact_{number}"), format!("what is known of {number}"))),
    );
    grains
}

/// The result of a highstate that changes nothing.
pub fn unchanged_states(count: u32) -> Map {
    let state = |number: u32| {
        let name = format!("/etc/service/conf.d/part-{number}.conf");
        let result = map! {
            "name" => &name,
            "changes" => Map::new(),
            "result" => true,
            "comment" => format!("File {name} is in the correct state"),
            "__sls__" => "service.config",
            "__run_num__" => number,
            "start_time" => "12:00:00.000000",
            "duration" => 1.5,
            "__id__" => &name,
        };
        (format!("file_|-{name}_|-{name}_|-managed"), result)
    };
    (0..count).map(state).collect()
}
