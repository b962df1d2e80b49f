//! The macro that turns the table of settings into types and functions.

/// Defines `Settings`, `RunConfig` and `FLAGS` from one row for each setting. A row is a field of
/// `Settings`, followed by whichever of these clauses it needs, in this order:
///
/// - `flag "NAME" "VALUE" [OFFERS] = PARSER, "HELP";` is the flag of `jsc-set` that sets the setting.
///   The offers, which are optional, are the values that shells complete.
/// - `beside FLAG;` lists a flag at this place of the help. `jsc-set` reads it by hand.
/// - `run FIELD: TYPE = RULE, refresh: WHEN;` is a field of `RunConfig`. The rule works out its
///   value from a `Ranked`, and so states the precedence, the default, and whether a schedule's row
///   has a say. `WHEN` is given the run's settings and the current ones, and says whether a resume
///   takes the current value. A new field that is no `Option` needs `#[serde(default)]` after
///   `run`, since the records of earlier runs lack it.
macro_rules! settings {
    ($(
        $(#[$doc:meta])*
        $name:ident: $slot:ty {
            $(flag $long:literal $value:literal $([$($offer:literal),+])? = $parse:expr, $help:literal;)?
            $(beside $other:ident;)?
            $(run $(#[$attribute:meta])* $field:ident: $type:ty = $rule:expr, refresh: $when:expr;)?
        }
    )+) => {
        /// The settings of one job, or the defaults of a project or of the machine. `None` means
        /// that no value was set. That is left out of the file, which every tick reads.
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        pub(crate) struct Settings {
            $($(#[$doc])* #[serde(skip_serializing_if = "is_default")] pub $name: $slot,)+
        }

        /// The settings that a run started with. Later edits of its skill do not change them.
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        pub(crate) struct RunConfig {
            $($($(#[$attribute])* pub $field: $type,)?)+
        }

        /// The flags in the table of settings.
        pub(crate) const FLAGS: &[Flag] = &[$(
            $(Flag::value($long, $value, $help)$(.offering(&[$($offer,)+ WITHDRAW]))?,)?
            $($other,)?
        )+];

        impl Settings {
            /// Sets the settings whose flags are in `args`.
            pub(crate) fn apply(&mut self, args: &Args) -> Result<()> {
                $($(self.$name.set(args, &Flag::value($long, $value, $help), $parse)?;)?)+
                Ok(())
            }

            /// Fills in whatever has not been set here from the settings of a former name or place.
            pub(crate) fn adopt(&mut self, old: Settings) {
                $(self.$name.adopt(old.$name);)+
            }

            /// The name and value of every field, set or not.
            pub(crate) fn fields(&self) -> Vec<(&'static str, serde_json::Value)> {
                vec![$((stringify!($name), serde_json::json!(self.$name)),)+]
            }
        }

        impl RunConfig {
            /// The settings that a run of the job would start with now.
            pub(crate) fn of(ranks: Ranks<'_>) -> RunConfig {
                RunConfig {$($($field: {
                    let rule: fn(Ranked<'_, $slot>) -> $type = $rule;
                    rule(ranks.setting(|settings| &settings.$name))
                },)?)+}
            }

            /// Takes over the current settings that a resume follows.
            pub(crate) fn refresh(&mut self, current: RunConfig) {
                $($(
                    let follows: fn(&RunConfig, &RunConfig) -> bool = $when;
                    if follows(self, &current) {
                        self.$field.clone_from(&current.$field);
                    }
                )?)+
            }
        }
    };
}
pub(super) use settings;
