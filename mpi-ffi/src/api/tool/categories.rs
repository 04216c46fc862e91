//! Categories of variables and events. They never change, and none holds another.

use std::ops::Range;

use mpi_core::SETTINGS;

use super::events::EVENTS;
use super::performance::VARIABLES;
use super::prelude::*;

struct Category {
    name: &'static str,
    meaning: &'static str,
    controls: Range<usize>,
    variables: Range<usize>,
    events: Range<usize>,
}

fn categories() -> [Category; 3] {
    let levels = VARIABLES.partition_point(|variable| variable.is_level());
    let empty =
        |name, meaning| Category { name, meaning, controls: 0..0, variables: 0..0, events: 0..0 };
    [
        Category { controls: 0..SETTINGS.len(), ..empty("settings", "The TUTTI_ variables") },
        Category { variables: 0..levels, ..empty("queues", "What waits in this process") },
        Category {
            variables: levels..VARIABLES.len(),
            events: 0..EVENTS.len(),
            ..empty("traffic", "The messages of this process")
        },
    ]
}

fn list(members: &Range<usize>, len: c_int, mut indices: ArrayOut<c_int>) -> Result<()> {
    indices.fill(Count::check(len, "indices")?, members.clone().map(|index| index as c_int))
}

#[procedure(errors_to = TOOL)]
fn t_category_get_num(_tools: Tools, num_cat: Out<c_int>) -> Result<()> {
    num_cat.set(categories().len() as c_int)
}

#[procedure(errors_to = TOOL)]
fn t_category_changed(_tools: Tools, update_number: Out<c_int>) -> Result<()> {
    update_number.set(0)
}

#[procedure(errors_to = TOOL)]
fn t_category_get_index(_tools: Tools, name: Text<'_>, cat_index: Out<c_int>) -> Result<()> {
    cat_index.set(find(&categories(), |category| category.name == &*name)?)
}

#[procedure(errors_to = TOOL)]
fn t_category_get_info(
    _tools: Tools,
    cat_index: c_int,
    name: ToolText,
    desc: ToolText,
    num_cvars: Option<Out<c_int>>,
    num_pvars: Option<Out<c_int>>,
    num_categories: Option<Out<c_int>>,
) -> Result<()> {
    let categories = categories();
    let category = item(&categories, cat_index)?;
    name.set(category.name)?;
    desc.set(category.meaning)?;
    tell(num_cvars, category.controls.len() as c_int)?;
    tell(num_pvars, category.variables.len() as c_int)?;
    tell(num_categories, 0)
}

#[procedure(errors_to = TOOL)]
fn t_category_get_num_events(
    _tools: Tools,
    cat_index: c_int,
    num_events: Out<c_int>,
) -> Result<()> {
    num_events.set(item(&categories(), cat_index)?.events.len() as c_int)
}

#[procedure(errors_to = TOOL)]
fn t_category_get_cvars(
    _tools: Tools,
    cat_index: c_int,
    len: c_int,
    indices: ArrayOut<c_int>,
) -> Result<()> {
    list(&item(&categories(), cat_index)?.controls, len, indices)
}

#[procedure(errors_to = TOOL)]
fn t_category_get_pvars(
    _tools: Tools,
    cat_index: c_int,
    len: c_int,
    indices: ArrayOut<c_int>,
) -> Result<()> {
    list(&item(&categories(), cat_index)?.variables, len, indices)
}

#[procedure(errors_to = TOOL)]
fn t_category_get_events(
    _tools: Tools,
    cat_index: c_int,
    len: c_int,
    indices: ArrayOut<c_int>,
) -> Result<()> {
    list(&item(&categories(), cat_index)?.events, len, indices)
}

#[procedure(errors_to = TOOL)]
fn t_category_get_categories(
    _tools: Tools,
    cat_index: c_int,
    len: c_int,
    indices: ArrayOut<c_int>,
) -> Result<()> {
    item(&categories(), cat_index)?;
    list(&(0..0), len, indices)
}
