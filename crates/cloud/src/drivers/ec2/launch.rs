//! A machine's settings as a `RunInstances` call.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use brine_diagnostic::{Explain, Result, bail};
use brine_function::services::Template;
use brine_value::{Map, Value, list, map};

use super::api::{Api, Call};
use super::xml;
use crate::catalog::Resolved;
use crate::{Cloud, Settings};

const UNSUPPORTED: &[&str] = &["spot_config", "set_delvol_on_destroy", "eni_ids"];
const UNSUPPORTED_ON_INTERFACES: &[&str] =
    &["allocate_new_eip", "associate_eip", "SourceDestCheck"];
const MAX_USER_DATA: usize = 16 << 10;

pub struct Blueprint {
    pub call: Call,
    /// As `uname -sm` would print it.
    pub platform: Option<String>,
    pub volumes: Vec<Volume>,
}

/// An entry of `volumes`. A new one is part of the launch, so that none is ever left unattached.
pub struct Volume {
    pub device: String,
    pub existing_id: Option<String>,
    pub tags: Map,
}

impl Blueprint {
    /// Asks EC2 about what the settings name, and changes nothing.
    pub fn draw(api: &Api, cloud: &Cloud, machine: &Resolved) -> Result<Self> {
        let settings = &machine.settings;
        settings.refuse(UNSUPPORTED)?;
        let image_id = settings.required("image")?;
        let mut tags = settings.map("tag")?;
        tags.insert("Name", &machine.name);
        let profile = settings.text("iam_profile")?;
        let profile = profile
            .map(|name| map! { if name.starts_with("arn:") { "Arn" } else { "Name" } => &name });
        let call = Call::new("RunInstances")
            .with("MinCount", 1)
            .with("MaxCount", 1)
            .with("ImageId", &image_id)
            .with("InstanceType", settings.required("size")?)
            .with("KeyName", settings.text("keyname")?)
            .with("IamInstanceProfile", profile)
            .with("Placement.AvailabilityZone", settings.text("availability_zone")?)
            .with("Placement.Tenancy", settings.text("tenancy")?)
            .with("Placement.GroupName", settings.text("placementgroup")?)
            .with("EbsOptimized", settings.get::<bool>("ebs_optimized")?)
            .with("DisableApiTermination", settings.get::<bool>("termination_protection")?)
            .with("UserData", user_data(cloud, settings)?)
            .with(
                "TagSpecification.1",
                map! { "ResourceType" => "instance", "Tag" => tag_list(&tags)? },
            );
        let call = with_network(call, api, settings)?;

        let image = describe_image(api, &image_id)?;
        let (mappings, volumes) = disks(settings, &image)?;
        let platform = xml::text(&image, "architecture")
            .map(|name| format!("Linux {}", if name == "arm64" { "aarch64" } else { name }));
        Ok(Self { call: call.with("BlockDeviceMapping", mappings), platform, volumes })
    }
}

pub fn tag_list(tags: &Map) -> Result<Vec<Map>> {
    let pair = |(key, value): (&Value, &Value)| {
        let value = value.parse::<Option<String>>().explain(|| format!("the tag `{key}`"))?;
        Ok(map! { "Key" => key.to_text(), "Value" => value.unwrap_or_default() })
    };
    tags.iter().map(pair).collect()
}

/// Null if the credentials may launch images but not look at them.
fn describe_image(api: &Api, id: &str) -> Result<Value> {
    match api.try_call(&Call::new("DescribeImages").with("ImageId.1", id)) {
        Ok(answer) => xml::items(&answer, "imagesSet")
            .first()
            .cloned()
            .explain(|| format!("there is no image {id}")),
        Err(failure) if failure.code.as_deref() == Some("UnauthorizedOperation") => Ok(Value::Null),
        Err(failure) => Err(failure.problem),
    }
}

fn user_data(cloud: &Cloud, settings: &Settings) -> Result<Option<String>> {
    let (name, mut data) =
        match (settings.get::<PathBuf>("userdata_file")?, settings.text("userdata")?) {
            (Some(path), _) => {
                let name = path.to_string_lossy().into_owned();
                let data = std::fs::read(&path).explain(|| format!("cannot read {name}"))?;
                (name, data)
            }
            (None, Some(text)) => ("userdata".into(), text.into_bytes()),
            (None, None) => return Ok(None),
        };
    if settings.flag("userdata_template", false) {
        let template = Template { secret: true, ..Template::new(&name, &data) };
        let engine = settings.required("userdata_template")?;
        data = cloud.cx.renderer().render_text(&cloud.cx, &engine, &template)?.into_bytes();
    }
    if data.len() > MAX_USER_DATA {
        bail!("the user data has {} bytes, and EC2 takes {MAX_USER_DATA}", data.len());
    }
    Ok(Some(BASE64_STANDARD.encode(data)))
}

fn with_network(call: Call, api: &Api, settings: &Settings) -> Result<Call> {
    let subnet = match (settings.text("subnetid")?, settings.text("subnetname")?) {
        (None, Some(name)) => Some(subnet_called(api, &name)?),
        (id, _) => id,
    };
    let mut group_ids: Vec<String> = settings.list("securitygroupid")?;
    let mut group_names: Vec<String> = settings.list("securitygroup")?;
    group_names.extend(settings.list::<String>("securitygroupname")?);
    let mut interfaces: Vec<Map> = settings.list("network_interfaces")?;
    for interface in &mut interfaces {
        Settings(interface.clone()).refuse(UNSUPPORTED_ON_INTERFACES)?;
        if let Some(name) = interface.remove("SubnetName") {
            interface.insert("SubnetId", subnet_called(api, &name.to_text())?);
        }
        if let Some(Value::Str(only)) = interface.get("SecurityGroupId").cloned() {
            interface.insert("SecurityGroupId", list![only]);
        }
    }
    // Outside the default network, EC2 takes groups only by id.
    let first_subnet =
        interfaces.first().and_then(|first| first.get_str("SubnetId")).or(subnet.as_deref());
    if let Some(subnet) = first_subnet.filter(|_| !group_names.is_empty()) {
        let network = only(api, "DescribeSubnets", "subnetSet", &[("subnet-id", subnet)], "vpcId")?;
        for name in group_names.drain(..) {
            let filters = [("vpc-id", network.as_str()), ("group-name", &name)];
            group_ids.push(only(
                api,
                "DescribeSecurityGroups",
                "securityGroupInfo",
                &filters,
                "groupId",
            )?);
        }
    }
    // Where interfaces are given, EC2 wants the subnet and the groups on them.
    Ok(match interfaces.first_mut() {
        None => call
            .with("SubnetId", subnet)
            .with("SecurityGroupId", group_ids)
            .with("SecurityGroup", group_names),
        Some(_) if !group_names.is_empty() => {
            bail!("with `network_interfaces`, groups by name need a `SubnetId`")
        }
        Some(first) => {
            if !first.contains_key("NetworkInterfaceId") {
                first.entry("SubnetId").or_insert(subnet.into());
                first.entry("SecurityGroupId").or_insert(group_ids.into());
            }
            call.with("NetworkInterface", interfaces)
        }
    })
}

fn subnet_called(api: &Api, name: &str) -> Result<String> {
    only(api, "DescribeSubnets", "subnetSet", &[("tag:Name", name)], "subnetId")
}

/// A field of the one item that fits the filters.
fn only(
    api: &Api,
    action: &'static str,
    set: &str,
    filters: &[(&str, &str)],
    field: &str,
) -> Result<String> {
    let listed: Vec<_> = filters
        .iter()
        .map(|(name, value)| map! { "Name" => name, "Value" => list![value] })
        .collect();
    let found = api.list(&Call::new(action).with("Filter", listed), set)?;
    let wanted: Vec<_> = filters.iter().map(|(name, value)| format!("{name} `{value}`")).collect();
    match found.as_slice() {
        [item] => xml::text(item, field)
            .map(String::from)
            .explain(|| format!("{action} gave no `{field}`")),
        _ => bail!(
            "{action} finds {} with {}, where one is needed",
            found.len(),
            wanted.join(" and ")
        ),
    }
}

fn disks(settings: &Settings, image: &Value) -> Result<(Vec<Map>, Vec<Volume>)> {
    let mut mappings: Vec<Map> = settings.list("block_device_mappings")?;
    if let Some(deletes) = settings.get::<bool>("del_root_vol_on_destroy")? {
        let root = xml::text(image, "rootDeviceName").explain(
            || "`del_root_vol_on_destroy` needs the image's root device, which EC2 does not tell",
        )?;
        let is_root = |mapping: &Map| mapping.get_str("DeviceName") == Some(root);
        if !mappings.iter().any(is_root) {
            let mut of_image = xml::items(image, "blockDeviceMapping").iter();
            let disk = of_image.find(|disk| xml::text(disk, "deviceName") == Some(root));
            let size = disk.and_then(|disk| xml::text(disk, "ebs:volumeSize"));
            mappings.push(map! { "DeviceName" => root, "Ebs.VolumeSize" => size });
        }
        for mapping in mappings.iter_mut().filter(|mapping| is_root(mapping)) {
            mapping.insert("Ebs.DeleteOnTermination", deletes);
        }
    }
    let mut volumes = Vec::new();
    for (number, entry) in (1..).zip(settings.list::<Map>("volumes")?) {
        let deletes = settings.flag("del_all_vols_on_destroy", false);
        let (volume, mapping) =
            volume(&Settings(entry), deletes).explain(|| format!("entry {number} of `volumes`"))?;
        volumes.push(volume);
        mappings.extend(mapping);
    }
    Ok((mappings, volumes))
}

fn volume(entry: &Settings, deletes: bool) -> Result<(Volume, Option<Map>)> {
    let volume = Volume {
        device: entry.required("device")?,
        existing_id: entry.text("volume_id")?,
        tags: entry.map("tags")?,
    };
    tag_list(&volume.tags)?;
    if volume.existing_id.is_some() {
        return Ok((volume, None));
    }
    let (size, snapshot) = (entry.get::<u32>("size")?, entry.text("snapshot")?);
    if size.is_none() && snapshot.is_none() {
        bail!("it needs a `size`, a `snapshot` or a `volume_id`");
    }
    let disk = map! {
        "VolumeSize" => size,
        "SnapshotId" => snapshot,
        "VolumeType" => entry.text("type")?,
        "Iops" => entry.get::<u32>("iops")?,
        "Encrypted" => entry.get::<bool>("encrypted")?,
        "KmsKeyId" => entry.text("kmskeyid")?,
        "DeleteOnTermination" => deletes,
    };
    let mapping = map! { "DeviceName" => &volume.device, "Ebs" => disk };
    Ok((volume, Some(mapping)))
}
