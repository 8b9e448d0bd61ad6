use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::units::{Dimension, Unit};
use super::*;
use crate::sampling::Random;

#[test]
fn random_products_of_units_have_the_product_of_their_sizes_and_dimensions() {
    let units = [
        ("mm", 1e-3, Dimension::LENGTH),
        ("µs", 1e-6, Dimension::TIME),
        ("kHz", 1e3, Dimension::FREQUENCY),
        ("bar", 1e5, Dimension::PRESSURE),
    ];
    let mut random = Random::seed_from_u64(1);
    for _ in 0..500 {
        let (mut text, mut size, mut dimension) = ("1".to_owned(), 1.0, Dimension::NONE);
        for sign in [1, 1, -1, -1] {
            let (&(symbol, own, kind), power) = (units.choose(&mut random).unwrap(), random.random_range(-3..=3));
            text += &format!("{}{symbol}^{power}", if sign > 0 { "*" } else { "/" });
            (size, dimension) = (size * f64::powi(own, sign * power), dimension.times(kind, sign * power));
        }
        let unit = Unit::parse(&text).unwrap();
        assert!((unit.to_si(1.0) / size - 1.0).abs() < 1e-13 && unit.dimension == dimension, "{text}");
    }
}

#[test]
fn any_config_survives_respelling_and_printing_and_a_change_is_named() {
    let mut random = Random::seed_from_u64(2);
    for name in examples::names() {
        let (text, seed) = (examples::files(name)[0].1, random.random_range(0..1000));
        let config = Config::parse(name, name, text, &[Override::new("seed", seed)]).unwrap();
        let is_loud = random.random();
        let shout = |line: &str| {
            if line.starts_with('[') && is_loud && !line.contains("constants") {
                line.to_uppercase()
            } else {
                line.to_owned()
            }
        };
        let respelled = config.table.to_string().lines().map(shout).collect::<Vec<_>>().join("\r\n");
        let again = Config::parse(name, name, &respelled, &[]).unwrap();
        assert_eq!(difference(&config.table, &again.table), None);
        let (key, value) =
            if config.settings.domain.t.is_some() { ("domain.t.1", "7 s") } else { ("domain.frequency", "7 Hz") };
        let changed = again.with(&[Override::new(key, value)]).unwrap();
        assert!(difference(&config.table, &changed.table).unwrap().starts_with(&format!("{key} was ")));
    }
}

#[test]
fn an_unknown_takes_any_value_in_the_unit_of_its_guess() {
    let config = crate::testing::config(&[
        "constants.C={Guess='1.4 mm/us', MAX='2000 m/s'}",
        "medium.speed=C",
        "medium.damping={guess=2}",
    ]);
    let constants = &config.unknowns.constants;
    assert_eq!(
        (config.unknowns.names(), constants[0].guess, constants[0].bounds[1]),
        (vec!["C", "medium.damping"], 1400.0, 2000.0)
    );
    let settings = config.settings_at(&[1500.0, 0.25]).unwrap().0;
    assert_eq!((settings.constants["C"].as_str(), settings.medium.damping), (Some("1.5e0 mm/us"), Some(0.25.into())));
}
