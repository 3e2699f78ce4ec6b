//! A component that knows nothing of Carrel.

use self::exports::example::plain::shapes::{self, Shape, Unit};

wit_bindgen::generate!({
    inline: "
        package example:plain;

        interface shapes {
            record size { width: f64, height: f64 }
            variant shape { point, square(f64), rectangle(size) }
            enum unit { metres, feet }
            resource canvas { constructor(); }

            area: func(shapes: list<shape>, unit: option<unit>) -> tuple<f64, unit>;
        }

        world plain {
            export shapes;
            export count-lines: func(path: string) -> result<u32, string>;
        }
    ",
});

struct Plain;

export!(Plain);

impl Guest for Plain {
    fn count_lines(path: String) -> Result<u32, String> {
        let text = std::fs::read_to_string(path).map_err(|error| error.kind().to_string())?;
        Ok(text.lines().count() as u32)
    }
}

impl shapes::Guest for Plain {
    type Canvas = Plain;

    fn area(shapes: Vec<Shape>, unit: Option<Unit>) -> (f64, Unit) {
        let area = |shape: &Shape| match shape {
            Shape::Point => 0.0,
            Shape::Square(side) => side * side,
            Shape::Rectangle(size) => size.width * size.height,
        };
        (shapes.iter().map(area).sum(), unit.unwrap_or(Unit::Metres))
    }
}

impl shapes::GuestCanvas for Plain {
    fn new() -> Plain {
        Plain
    }
}
