//! What one network over the whole domain cannot take, and the settings that mean nothing for a steady wave.

use crate::config::Settings;
use crate::config::schema::{Enforcement, FeatureKind, Source};
use crate::error::{Error, Result, require};
use crate::problem::Problem;

const REMEDY: &str = "leave out [network] and [[stage]] for the automatic method";

pub fn check(settings: &Settings, problem: &Problem) -> Result<()> {
    let refuse = |key: String, what: &str| {
        Err(Error::setting(key, format!("one network over the whole domain cannot take {what}; {REMEDY}")))
    };
    let first = |is_such: fn(&Source) -> bool| settings.source.iter().position(is_such);
    if let Some(index) = first(|source| source.bowl.is_some()) {
        return refuse(format!("source.{index}.bowl"), "a bowl");
    }
    if problem.medium.has_voxels {
        return refuse("medium".into(), "labels, or a map that is interpolated by \"nearest\"");
    }
    if problem.frame.is_steady {
        return check_steady(settings);
    }
    if let Some(index) = first(|source| source.direction.is_some()) {
        return refuse(format!("source.{index}.direction"), "a plane wave that is not steady");
    }
    if problem.medium.power_law.is_some() {
        return refuse(format!("{}.attenuation.power", owner_of_power(settings)), "a power law in time");
    }
    Ok(())
}

/// The key of the first region whose attenuation has a `power`, or else that of the medium.
fn owner_of_power(settings: &Settings) -> String {
    let mut attenuations = settings.medium.region.iter().map(|region| region.attenuation.as_ref());
    let index = attenuations.position(|attenuation| attenuation.is_some_and(|typed| typed.power.is_some()));
    index.map_or("medium".to_owned(), |index| format!("medium.region.{index}"))
}

fn check_steady(settings: &Settings) -> Result<()> {
    let Settings { constraints, network, sampling, .. } = settings;
    let kind = network.features.as_ref().map(|features| features.kind);
    let of_time = [
        ("constraints.initial", constraints.initial == Enforcement::Hard, "initial state"),
        ("constraints.initial_velocity", constraints.initial_velocity == Some(false), "initial state"),
        ("sampling.initial", sampling.initial.is_some(), "initial state"),
        ("constraints.fronts", constraints.fronts == Some(true), "fronts"),
        ("network.windows", network.windows.is_some_and(|count| count != 1), "windows of time"),
    ];
    for (key, is_set, what) in of_time {
        require(!is_set, key, format!("a steady wave has no {what}; remove it"))?;
    }
    let message = "a steady wave has one frequency, so features have no scales in time; choose \"multiscale\"";
    require(kind != Some(FeatureKind::Spatiotemporal), "network.features.type", message)
}

#[cfg(test)]
mod tests {
    use crate::basis::Transform;
    use crate::plan::Method;
    use crate::testing::{config, problem};

    const STEADY: &str = "domain={x=[0, 1], frequency=2}";
    const OPEN: &str = "boundary.default=absorbing";

    fn refusal(settings: &[&str]) -> String {
        let settings = [&["network.hidden=[8]"], settings].concat();
        let problem = problem(&settings);
        let method = Method::plan(&config(&settings).settings, &problem, Default::default());
        method.and_then(|method| Transform::new(&problem, &method).map(drop)).unwrap_err().to_string()
    }

    #[test]
    fn what_one_network_cannot_take_is_refused_by_its_key() {
        let bowl = "source=[{position=[0, 0.5]}, {bowl={apex=[0, 0], focus=[0, 1], diameter=1}}]";
        let region = "medium.region=[{where='x > 0.5', attenuation={loss=0.1, frequency=1, power=1}}]";
        for (settings, key) in [
            (&["domain={r=[0, 1], z=[0, 1], frequency=1}", bowl][..], "source.1.bowl"),
            (&[OPEN, "source=[{direction=[1], signal={type='ricker', frequency=3}}]"], "source.0.direction"),
            (&["medium.attenuation={loss=0.1, frequency=1, power=1}"], "medium.attenuation.power"),
            (&[region], "medium.region.0.attenuation.power"),
        ] {
            let refusal = refusal(settings);
            assert!(refusal.starts_with(key) && refusal.ends_with(super::REMEDY), "{refusal}");
        }
    }

    #[test]
    fn settings_of_time_are_refused_for_a_steady_wave() {
        for setting in [
            "constraints.initial=hard",
            "constraints.initial_velocity=false",
            "constraints.fronts=true",
            "constraints.transform=t*N",
            "constraints.transform=x + N",
            "network.windows=2",
            "network.features.type=spatiotemporal",
            "sampling.initial=10",
            "loss.initial=2",
        ] {
            let refusal = refusal(&[STEADY, setting]);
            assert!(refusal.starts_with(setting.split('=').next().unwrap()), "{refusal}");
        }
    }
}
