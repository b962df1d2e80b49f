//! The JSON documents that tools print and read, as types.

pub mod assistant;
pub mod fleet;
pub mod plan;
pub mod problem;
pub mod queue;
pub mod runs;
pub mod schedule;

pub use assistant::Freshness;
pub use fleet::{Session, SessionState, SessionVerdict, Source, Verdict, Verdicts};
pub use plan::{CheckOutcome, Decision, Hold, LastCheck, Outcome, Plan};
pub use problem::{Code, Problem};
pub use queue::{Item, TaskState};
pub use runs::{Mark, MarkKind, ResultKind, Review, Run, RunState, Runs, StepName, VerifyOutcome};
pub use schedule::{Agent, Job, Schedule};

/// Defines an enum in which each variant has one spelling, used in JSON, flags and tables alike.
#[macro_export]
macro_rules! words {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        $vis enum $name {
            $($(#[$doc])* #[doc = concat!("`", $word, "`")] #[serde(rename = $word)] $variant,)+
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $($name::$variant => $word,)+ })
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> std::result::Result<Self, String> {
                match word {
                    $($word => Ok($name::$variant),)+
                    _ => Err(format!("it must be one of {}", [$($word),+].join(", "))),
                }
            }
        }
    };
}
pub use crate::words;
